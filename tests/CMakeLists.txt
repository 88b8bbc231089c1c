find_package(GTest REQUIRED)

# Slow, plainly right counterparts of the core.
add_library(allot_models STATIC models/plain_fgd.cpp models/slow_cluster.cpp)
target_include_directories(allot_models PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(allot_models PUBLIC allot_sim)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE allot_models GTest::gtest_main)

add_subdirectory(fuzz)
add_subdirectory(unit_kube)
add_subdirectory(unit_telemetry)

# Stand-ins for NVIDIA's libraries, for machines without its driver.
add_library(stand-in-machine OBJECT nvml/machine.cpp)
target_include_directories(stand-in-machine PUBLIC ${PROJECT_SOURCE_DIR}/src)
set_target_properties(stand-in-machine PROPERTIES POSITION_INDEPENDENT_CODE ON)
function(stand_in target library)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE stand-in-machine)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${library} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
endfunction()
stand_in(cuda-stand-in cuda nvml/cuda_stand_in.cpp)
stand_in(nvml-stand-in nvidia-ml nvml/stand_in.cpp nvml/stand_in_health.cpp nvml/stand_in_mig.cpp)
add_dependencies(nvml-stand-in cuda-stand-in)

# scripts/test puts NVIDIA's header there, if it can.
file(GLOB nvml_include ${PROJECT_SOURCE_DIR}/.cache/nvml/targets/*/include)
if(nvml_include)
  add_executable(nvml-header-check nvml/header_check.cpp)
  target_include_directories(nvml-header-check PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(nvml-header-check SYSTEM PRIVATE ${nvml_include})
endif()
