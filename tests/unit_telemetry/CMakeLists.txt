file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(telemetry-unit-tests ${sources})
target_link_libraries(telemetry-unit-tests PRIVATE allot_telemetry GTest::gtest_main)
