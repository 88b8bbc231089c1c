# What `cmake --install` puts under its prefix. scripts/package builds on it.
include(GNUInstallDirs)

install(TARGETS allot)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        ${PROJECT_SOURCE_DIR}/evaluation TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/src/api/openapi.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/src/api)
install(DIRECTORY monitoring helm DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES allot.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)

# These are made at install time, since `--prefix` can still change where the program goes.
install(CODE "set(ALLOT \"$<TARGET_FILE:allot>\")")
configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
