file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The owners' sources alone, which spares these tests the driver's libraries.
file(GLOB owner_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kube/objects/owner*.cpp)
add_executable(kube-unit-tests ${sources} ${owner_sources})
target_link_libraries(kube-unit-tests PRIVATE allot_kube_dra GTest::gtest_main)
