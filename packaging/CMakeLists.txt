# What "cmake --install" puts in place, and the Debian package that CPack makes of it.
include(GNUInstallDirs)

# The program writes its own man page and completions.
function(install_output file destination)
  add_custom_command(OUTPUT ${file} DEPENDS postern COMMAND postern ${ARGN} > ${file})
  set(GENERATED ${GENERATED} ${file} PARENT_SCOPE)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination})
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  install_output(postern.1.gz ${CMAKE_INSTALL_MANDIR}/man1 manual | gzip -9n)
  install_output(postern.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
  install_output(_postern ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions completion zsh)
  install_output(postern.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
endif()
add_custom_target(manuals ALL DEPENDS postern ${GENERATED})

install(TARGETS postern)
install(FILES postern.service DESTINATION lib/systemd/system)
install(FILES postern.conf DESTINATION lib/sysusers.d)
install(FILES postern.env DESTINATION ${CMAKE_INSTALL_DATADIR}/postern)
install(FILES ../README.md ../CHANGELOG.md ../SECURITY.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN node_modules EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Postern project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "webhook delivery gateway")
set(CPACK_PACKAGE_DESCRIPTION
  "Postern stores the events that producers publish, signs them, delivers them
to each subscriber with retries, and follows each until its work is done.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION web)
# The libraries are worked out from the binary, whose symbols do not show the versions named here.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "ca-certificates, tzdata, passwd, libcurl4 (>= 7.85), libsqlite3-0 (>= 3.38)")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
