# Bundles the dashboard into dashboard.js and dashboard.css, which src/api/built_in.cpp embeds.
find_program(NPM npm REQUIRED)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/node_modules)
set(package_files package.json package-lock.json .npmrc)
list(TRANSFORM package_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

add_custom_command(
  OUTPUT ${modules}/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${package_files} .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --loglevel=error
  DEPENDS ${package_files}
  COMMENT "Installing the dashboard's packages")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT dashboard.js dashboard.css
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${modules} ${modules}/.bin/esbuild
          dashboard=${CMAKE_CURRENT_SOURCE_DIR}/src/main.tsx --bundle --minify --target=es2022
          --outdir=. --log-level=warning
  DEPENDS ${sources} tsconfig.json ${modules}/.package-lock.json
  COMMENT "Bundling the dashboard")
add_custom_target(dashboard DEPENDS dashboard.js dashboard.css)
