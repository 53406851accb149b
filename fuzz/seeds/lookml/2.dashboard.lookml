- dashboard: sales
  filters: [{name: f, model: m, explore: orders, field: orders.a}]
  elements:
  - &first {name: one, model: m, explore: orders, fields: [orders.total, s.a], listen: {f: orders.a}}
  - <<: *first
    name: two
    sorts: [orders.made_date desc]
    dynamic_fields: '[{"measure": "x", "based_on": "orders.d", "expression": "${orders.a}"}]'
- {dashboard: more, extends: [sales]}
