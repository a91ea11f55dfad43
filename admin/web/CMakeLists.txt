# Makes page_files.c, which holds the bundled pages.
set(table ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)

if(POSTERN_PAGES)
  find_program(NODE NAMES node nodejs)
  find_program(NPM npm)
  if(NOT NODE OR NOT NPM)
    message(FATAL_ERROR "The pages are built with Node.js 18 or later and npm. "
      "Install them, or build without pages: -DPOSTERN_PAGES=OFF")
  endif()

  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  add_custom_command(OUTPUT ${here}/node_modules/.package-lock.json
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-npm .
    DEPENDS package-lock.json
    WORKING_DIRECTORY ${here}
    COMMENT "Installing the pages' packages")
  # The entries are listed so that a new one is noticed. The bundler names the other sources.
  file(GLOB entries CONFIGURE_DEPENDS entries/*)
  add_custom_command(OUTPUT ${table}
    COMMAND ${NODE} bundle.js ${table}
    DEPENDS bundle.js tsconfig.json ${entries} ${here}/node_modules/.package-lock.json
    DEPFILE ${table}.d
    WORKING_DIRECTORY ${here}
    COMMENT "Bundling the pages")
else()
  set(table ${CMAKE_CURRENT_BINARY_DIR}/no_page_files.c)
  file(CONFIGURE OUTPUT ${table}
    CONTENT "#include \"admin/pages.h\"\nconst struct page_file page_files[] = {{0}};\n")
endif()

add_library(pages STATIC ${table})
target_include_directories(pages PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(pages PRIVATE PkgConfig::LIBRARIES)
