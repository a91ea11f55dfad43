#include "delivery/origins/providers.h"

#include <stddef.h>

const char *const algorithm_names[] = {"", "sha256", "sha1", "sha512", NULL};

const char *const provider_names[] = {
    "", "github", "stripe", "slack", "shopify", "standard", "hmac", "token", NULL,
};

/* clang-format off */
const struct provider providers[] = {
    [PROVIDER_GITHUB] = {
        .scheme = {
            .signature_header = "X-Hub-Signature-256",
            .signature_prefix = "sha256=",
            .id_from = "{{header.X-GitHub-Delivery}}",
            .type_from = "{{header.X-GitHub-Event}}.{{payload.action}} | {{header.X-GitHub-Event}}",
            .key_from = "{{payload.repository.full_name}}#{{payload.issue.number}}"
                "| {{payload.repository.full_name}}#{{payload.pull_request.number}}"
                "| {{payload.repository.full_name}}#{{payload.discussion.number}}"
                "| {{payload.repository.full_name}}/runs/{{payload.workflow_run.id}}"
                "| {{payload.repository.full_name}}/runs/{{payload.workflow_job.run_id}}"
                "| {{payload.repository.full_name}}@{{payload.ref}}",
        },
    },
    [PROVIDER_STRIPE] = {
        .scheme = {
            .signature_header = "Stripe-Signature",
            .signature_prefix = "v1=",
            .timestamp_header = "Stripe-Signature",
            .timestamp_prefix = "t=",
            .id_from = "{{payload.id}}",
            .type_from = "{{payload.type}}",
            .key_from = "{{payload.data.object.id}} | {{payload.related_object.id}}",
        },
    },
    [PROVIDER_SLACK] = {
        .scheme = {
            .signature_header = "X-Slack-Signature",
            .signature_prefix = "v0=",
            .timestamp_header = "X-Slack-Request-Timestamp",
            .signed_content = "v0:{{timestamp}}:{{body}}",
            .id_from = "{{payload.event_id}} | {{payload.trigger_id}}",
            .type_from = "{{payload.event.type}}.{{payload.event.subtype}} | {{payload.event.type}}"
                "| command.{{payload.command}} | {{payload.type}}",
            .key_from = "{{payload.event.channel}} | {{payload.event.channel.id}}"
                "| {{payload.event.item.channel}} | {{payload.channel.id}}"
                "| {{payload.channel_id}}",
        },
        .silent = true,
    },
    [PROVIDER_SHOPIFY] = {
        .scheme = {
            .signature_header = "X-Shopify-Hmac-Sha256",
            .signature_prefix = "",
            .id_from = "{{header.X-Shopify-Webhook-Id}}",
            .type_from = "{{header.X-Shopify-Topic}}",
            .key_from = "{{payload.admin_graphql_api_id}}"
                "| {{header.X-Shopify-Shop-Domain}}/{{payload.id}}",
        },
    },
    [PROVIDER_STANDARD] = {
        .scheme = {
            .signature_header = "webhook-signature",
            .signature_prefix = "v1,",
            .timestamp_header = "webhook-timestamp",
            .signed_content = "{{header.webhook-id}}.{{timestamp}}.{{body}}"
                "| {{header.svix-id}}.{{timestamp}}.{{body}}",
            .id_from = "{{header.webhook-id}} | {{header.svix-id}}",
            .type_from = "{{header.postern-event-type}} | {{payload.type}}",
        },
        .other_signature_header = "svix-signature",
        .other_timestamp_header = "svix-timestamp",
        .generic = true,
        .base64_secret = true,
    },
    [PROVIDER_HMAC] = {
        .scheme = {
            .signature_header = "X-Signature",
            .id_from = "{{header.Idempotency-Key}}",
            .type_from = "{{payload.type}}",
        },
        .generic = true,
    },
    [PROVIDER_TOKEN] = {
        .scheme = {
            .signature_header = "Authorization",
            .id_from = "{{header.Idempotency-Key}}",
            .type_from = "{{payload.type}}",
        },
        .generic = true,
    },
};
/* clang-format on */
