/* Between a configuration's YAML and the JSON that the gateway takes. Numbers keep their spelling.
 */
#pragma once

#include "app/configuration/outline.h"

/* Appends JSON, with variables filled in. False, with mistakes in the outline, if it cannot. */
bool outline_to_json(struct outline *outline, GString *out);

/* Appends a YAML document for valid JSON. */
void json_to_yaml(struct span json, GString *out);
