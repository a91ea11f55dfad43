# postern apply -f postern.yaml, with CRM_TOKEN, SLACK_URL and GITHUB_SECRET set.
name: shop

x-patient: &patient
  timeout: 30s
  retry: {max_age: 7d}

tenants:
  - id: acme
    name: Acme Ltd
    publish_limit: 100/s

event_types:
  - name: invoice.paid
    description: An invoice was paid in full.
    example: {amount: 125, currency: EUR}

subscriptions:
  - name: crm
    tenant: acme
    <<: *patient
    url: https://crm.example.com/hooks
    types: ["invoice.*"]
    headers:
      Authorization: Bearer ${CRM_TOKEN}
    fallback: {subscription: undelivered, after: 1h}

  # With no url, it is a queue to pull from.
  - name: undelivered
    tenant: acme
    types: []

  - name: large-payments
    tenant: "*"
    <<: *patient
    url: ${SLACK_URL}
    types: [invoice.paid]
    filter:
      amount: {$gte: 1000.00}
    format: slack
    template: "{{event.tenant}} was paid ${{payload.amount}}"

sources:
  - name: github
    provider: github
    secret: ${GITHUB_SECRET}

schedules:
  - name: daily-report
    cron: "30 9 * * MON-FRI"
    time_zone: Europe/Berlin
    type: report.due
    payload: {days: 1}
