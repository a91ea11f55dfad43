cmake_minimum_required(VERSION 3.22)
project(postern VERSION 0.1.0 LANGUAGES C)

set(POSTERN_SANITIZER "" CACHE STRING "address (with undefined behaviour), thread, fuzz, or empty")
option(POSTERN_PAGES "Build the dashboard and the portal, which needs Node.js and npm" ON)
option(POSTERN_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  glib-2.0>=2.74 gnutls jansson libcares libcrypto>=3 libcurl>=7.85 libmicrohttpd>=0.9.75 libpq>=14
  libxxhash sqlite3>=3.38 yaml-0.1 zlib)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -fno-omit-frame-pointer)
add_compile_definitions(_GNU_SOURCE POSTERN_VERSION="${PROJECT_VERSION}")
if(POSTERN_WERROR)
  add_compile_options(-Werror)
endif()
if(POSTERN_SANITIZER STREQUAL "address")
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(POSTERN_SANITIZER STREQUAL "fuzz")
  add_compile_options(-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(POSTERN_SANITIZER STREQUAL "thread")
  add_compile_options(-O1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
else()
  # Some compilers define a lower level of their own.
  add_compile_options(-fstack-protector-strong -fstack-clash-protection -Werror=format-security
    "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=3>")
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_compile_options(-fcf-protection)
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    add_compile_options(-mbranch-protection=standard)
  endif()
  add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack,-z,separate-code)
endif()

add_subdirectory(admin/web)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS
  admin/*.c core/*.c delivery/*.c gateway/*.c http/*.c openapi/*.c store/*.c subscriptions/*.c
  svix/*.c)
add_library(parts STATIC ${SOURCES})
target_include_directories(parts PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(parts PUBLIC pages PkgConfig::LIBRARIES Threads::Threads m)

file(GLOB_RECURSE APP_SOURCES CONFIGURE_DEPENDS app/*.c)
add_executable(postern ${APP_SOURCES})
if(NOT POSTERN_SANITIZER)
  # It comes first and is always linked, so that it replaces malloc for the other libraries too.
  find_library(MIMALLOC mimalloc REQUIRED)
  target_link_libraries(postern PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
endif()
target_link_libraries(postern PRIVATE parts)

add_subdirectory(packaging)
add_subdirectory(tests EXCLUDE_FROM_ALL)
