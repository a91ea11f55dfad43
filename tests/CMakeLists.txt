# The "checks" target builds each file of unit/ into a program, and each file of preload/ into a
# library that tests load into the gateway.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_custom_target(checks)

file(GLOB UNITS CONFIGURE_DEPENDS unit/*.c)
foreach(source ${UNITS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parts PkgConfig::CMOCKA)
  add_dependencies(checks ${name})
endforeach()

file(GLOB PRELOADS CONFIGURE_DEPENDS preload/*.c)
foreach(source ${PRELOADS})
  get_filename_component(name ${source} NAME_WE)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  add_dependencies(checks ${name})
endforeach()

# Only the "fuzz" build can link it, but the linters read it in any.
add_subdirectory(fuzz)
