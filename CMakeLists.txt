cmake_minimum_required(VERSION 3.22)
project(allot VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(ALLOT_TESTS "Build the tests and benchmarks" OFF)
option(ALLOT_WERROR "Treat compiler warnings as errors" OFF)
set(ALLOT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# A fused multiply-add rounds differently, and a replay should give one journal on every machine.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffp-contract=off)
# A file's time goes into its headers, so the presets compile sources in batches. No two files of a
# library may then have a private name in common.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# With the sanitizers, an optimising g++ warns of what cannot happen.
if(ALLOT_WERROR AND NOT ALLOT_SANITIZE)
  add_compile_options(-Werror)
endif()
if(ALLOT_SANITIZE)
  add_compile_options(-fsanitize=${ALLOT_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # These add code to every use of a pointer, and so slow the build and the tests.
  add_compile_options(-fno-sanitize=null,alignment,vptr,pointer-overflow,object-size)
  add_link_options(-fsanitize=${ALLOT_SANITIZE})
  # To relocate the sanitizers' tables would take most of each command's time.
  add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()

# allot starts for every command and every job, so it links statically wherever it can.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(YAML_CPP libyaml-cpp.a REQUIRED)
find_library(CSV libcsv.a REQUIRED)
find_library(SQLITE libsqlite3.a REQUIRED)
find_library(RE2 libre2.a REQUIRED)
# Abseil's time zones are cctz, which Debian has as an archive only in this form.
find_library(ABSL_TIME libabsl_time.a REQUIRED)
find_library(ABSL_TIME_ZONE libabsl_time_zone.a REQUIRED)
find_library(ABSL_INT128 libabsl_int128.a REQUIRED)
find_library(ABSL_STRINGS libabsl_strings.a REQUIRED)
foreach(part strings_internal raw_logging_internal throw_delegate)
  find_library(ABSL_${part} libabsl_${part}.a REQUIRED)
  list(APPEND ABSL_STRINGS ${ABSL_${part}})
endforeach()
find_path(CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
find_path(CURL_INCLUDE curl/curl.h REQUIRED)
find_path(GNUTLS_INCLUDE gnutls/x509.h REQUIRED)
find_path(MICROHTTPD_INCLUDE microhttpd.h REQUIRED)

add_subdirectory(web)
add_subdirectory(src)
add_subdirectory(deploy)

# For scripts/test-gpu, which runs where the other tests' tools may be absent.
add_executable(cuda-probe tests/gpu/cuda_probe.cpp)
target_link_libraries(cuda-probe PRIVATE allot_os)
target_link_options(cuda-probe PRIVATE -static-libstdc++ -static-libgcc)

if(ALLOT_TESTS)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
