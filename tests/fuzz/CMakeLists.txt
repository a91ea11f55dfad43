# One program for all targets. It takes the place of the gateway's main, and has the rest of it.
file(GLOB TARGETS CONFIGURE_DEPENDS *.c)
add_executable(fuzz ${TARGETS} "$<FILTER:$<TARGET_OBJECTS:postern>,EXCLUDE,/main\\.c>")
target_link_libraries(fuzz PRIVATE $<TARGET_PROPERTY:postern,LINK_LIBRARIES> parts)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
