find_package(GTest REQUIRED)

# Slow, plainly right counterparts of the core.
add_library(allot_models STATIC models/plain_fgd.cpp models/slow_cluster.cpp)
target_include_directories(allot_models PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(allot_models PUBLIC allot_sim)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE allot_models GTest::gtest_main)

add_library(nvml-stand-in SHARED nvml/stand_in.cpp)
target_include_directories(nvml-stand-in PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(nvml-stand-in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)

# scripts/test puts NVIDIA's header there, if it can.
file(GLOB nvml_include ${PROJECT_SOURCE_DIR}/.cache/nvml/targets/*/include)
if(nvml_include)
  add_executable(nvml-header-check nvml/header_check.cpp)
  target_include_directories(nvml-header-check PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(nvml-header-check SYSTEM PRIVATE ${nvml_include})
endif()
