/* Which addresses deliveries may go to. Plain values, for any thread. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* IPv4 is held in its IPv6-mapped form, so one rule covers both spellings. */
struct address {
    uint8_t bytes[16];
};

enum { ADDRESS_TEXT_SIZE = INET6_ADDRSTRLEN + 2, REFUSAL_TEXT_SIZE = 200 };

/* Takes IPv4, or IPv6 with or without brackets. */
bool address_parse(const char *text, struct address *address);
bool address_from_socket(const struct sockaddr *socket, struct address *address);

/* With `brackets`, IPv6 is written as in a URL. */
const char *address_format(const struct address *address, bool brackets,
                           char text[ADDRESS_TEXT_SIZE]);

/* Reads "10.0.0.0/8, ::1" into an array that the caller frees. NULL if a part is not a range. */
GArray *networks_parse(const char *text);

/* True for a public address, and for one in `allowed`, which may be NULL. */
bool network_allows(const GArray *allowed, const struct address *address);

/* Says that the address is refused, and how to allow it. */
const char *network_refusal(const struct address *address, char text[REFUSAL_TEXT_SIZE]);
