# Each folder is a library of all its sources, and may use only the libraries listed after it.
function(allot_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  string(REPLACE / _ name allot_${folder})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

allot_library(core)
allot_library(os ${CMAKE_DL_LIBS})
allot_library(spec allot_core allot_os fmt::fmt-header-only nlohmann_json::nlohmann_json ${YAML_CPP} ${CSV}
              ${ABSL_TIME} ${ABSL_TIME_ZONE} ${ABSL_INT128})
allot_library(journal allot_spec ${SQLITE})
allot_library(accounts allot_journal)
allot_library(telemetry allot_journal)
allot_library(sim allot_accounts)
allot_library(host allot_accounts allot_telemetry)
allot_library(kube/base allot_spec)
allot_library(kube/client allot_kube_base)
allot_library(kube/dra allot_kube_base ${RE2})
allot_library(kube/objects allot_kube_base)
allot_library(kube/driver allot_kube_client allot_kube_dra allot_kube_objects allot_accounts
              allot_telemetry)
allot_library(api allot_host allot_kube_driver)
target_compile_definitions(allot_api PUBLIC ALLOT_VERSION="${PROJECT_VERSION}")

# The files that the assembler embeds. ccache sees that, and leaves this one alone.
set(web ${PROJECT_BINARY_DIR}/web)
add_dependencies(allot_api dashboard)
set(api ${CMAKE_CURRENT_SOURCE_DIR}/api)
set_source_files_properties(
  api/built_in.cpp PROPERTIES COMPILE_OPTIONS "-Wa,-I${web};-Wa,-I${api}" OBJECT_DEPENDS
                               "${web}/dashboard.js;${web}/dashboard.css;${api}/openapi.yaml")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(allot ${cli_sources})
target_link_libraries(allot PRIVATE allot_api allot_sim)
if(NOT ALLOT_SANITIZE)
  target_link_options(allot PRIVATE -static-libstdc++ -static-libgcc)
endif()
