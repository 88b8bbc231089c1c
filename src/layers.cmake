# cmake -DFOLDER=spec -DALLOWED="spec;core;os" -P layers.cmake, in this folder.
# Fails if a file includes one of a library that its own does not depend on.
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${FOLDER}/*.cpp ${FOLDER}/*.hpp)
list(JOIN ALLOWED | any_allowed)
foreach(file ${files})
  file(STRINGS ${file} includes REGEX "^#include \"")
  list(FILTER includes EXCLUDE REGEX "\"(${any_allowed})/")
  if(includes)
    message(SEND_ERROR "src/${file}: ${includes}: src/${FOLDER} may use only ${any_allowed}")
  endif()
endforeach()
