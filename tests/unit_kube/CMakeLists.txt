file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kube-unit-tests ${sources})
target_link_libraries(kube-unit-tests PRIVATE allot_kube_dra allot_kube_objects GTest::gtest_main)
