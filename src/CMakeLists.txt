# Has the build fail if the folder includes a header of any library but these and those below them.
function(keep_to_layers target folder)
  set(allowed ${folder})
  foreach(library ${ARGN})
    get_property(below GLOBAL PROPERTY layers_of_${library})
    list(APPEND allowed ${below})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_property(GLOBAL PROPERTY layers_of_${target} ${allowed})
  file(GLOB_RECURSE files ${folder}/*.cpp ${folder}/*.hpp)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${target}.layers)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DALLOWED=${allowed}" -P layers.cmake
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${files} layers.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Checking what src/${folder} includes"
    VERBATIM)
  target_sources(${target} PRIVATE ${stamp})
endfunction()

# Each folder is a library of all its sources, and may use only the libraries listed after it.
function(allot_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  string(REPLACE / _ name allot_${folder})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
  keep_to_layers(${name} ${folder} ${ARGN})
endfunction()

allot_library(core)
allot_library(os ${CMAKE_DL_LIBS})
allot_library(spec allot_core allot_os fmt::fmt-header-only nlohmann_json::nlohmann_json ${YAML_CPP} ${CSV}
              ${ABSL_TIME} ${ABSL_TIME_ZONE} ${ABSL_INT128})
allot_library(slurm allot_spec ${RE2})
allot_library(journal allot_spec ${SQLITE})
allot_library(telemetry allot_journal)
allot_library(accounts allot_telemetry)
allot_library(sim allot_accounts)
allot_library(host allot_accounts)
allot_library(kube/base allot_spec)
allot_library(kube/client allot_kube_base ${ABSL_STRINGS})
allot_library(kube/dra allot_kube_base ${RE2})
allot_library(kube/objects allot_kube_base)
allot_library(kube/peers allot_kube_objects ${RE2})
allot_library(kube/driver allot_kube_client allot_kube_dra allot_kube_peers allot_accounts)
allot_library(importers allot_kube_client allot_kube_objects)
allot_library(eval allot_sim allot_kube_client)
allot_library(api allot_host allot_kube_driver)
target_compile_definitions(allot_api PUBLIC ALLOT_VERSION="${PROJECT_VERSION}")

# The files that the assembler embeds. ccache sees that, and leaves this one alone.
set(web ${PROJECT_BINARY_DIR}/web)
add_dependencies(allot_api dashboard)
set(api ${CMAKE_CURRENT_SOURCE_DIR}/api)
set_source_files_properties(
  api/built_in.cpp PROPERTIES COMPILE_OPTIONS "-Wa,-I${web};-Wa,-I${api}" OBJECT_DEPENDS
                               "${web}/dashboard.js;${web}/dashboard.css;${api}/openapi.yaml")

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(allot ${cli_sources})
target_link_libraries(allot PRIVATE allot_slurm allot_api allot_importers allot_eval allot_sim)
if(NOT ALLOT_SANITIZE)
  # libstdc++'s random_device would call for glibc 2.36, so it is neither used nor kept.
  target_link_options(allot PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
endif()
