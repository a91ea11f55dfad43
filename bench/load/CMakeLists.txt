cmake_minimum_required(VERSION 3.18)
project(postern-load C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LOAD_LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 openssl)

add_executable(postern-load
    client.c
    connection.c
    consumers.c
    fatal.c
    histogram.c
    ledger.c
    loop.c
    main.c
    message.c
    options.c
    payloads.c
    producers.c
    result.c
    subscriber.c
    tls.c
    verifier.c)
set_target_properties(postern-load PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON)
target_compile_definitions(postern-load PRIVATE _GNU_SOURCE)
target_compile_options(postern-load PRIVATE -Wall -Wextra -Werror)
target_link_libraries(postern-load PRIVATE PkgConfig::LOAD_LIBRARIES)
