connection: "warehouse"
include: "*.dashboard"
datagroup: daily { sql_trigger: select max(a) from db.s.orders ;; }
view: base { extension: required dimension: a { primary_key: yes } set: keys { fields: [a] } }
view: orders {
  extends: [base]
  sql_table_name: {% if x._parameter_value == 'a' %} db.s.orders {% else %} db.s.report {% endif %} ;;
  parameter: x { type: unquoted allowed_value: { value: "a" } }
  dimension: d { sql: ${TABLE}.c.d + ${TABLE}.{% parameter x %} ;; html: {{ a._value }} ;; }
  dimension_group: made { type: time timeframes: [date, week] sql: ${TABLE}.b ;; }
  dimension: tier { case: { when: { sql: ${a} > 1 ;; label: "big" } } }
  measure: total { type: sum sql: ${d} ;; filters: [a: ">1"] drill_fields: [keys*] }
}
view: +orders { dimension: a { sql: ${EXTENDED} + 1 ;; } }
view: sums { derived_table: { sql: select a from ${orders.SQL_TABLE_NAME} ;; } dimension: a {} }
view: native { derived_table: { explore_source: orders { column: t { field: orders.total } } } dimension: t {} }
explore: orders {
  fields: [ALL_FIELDS*, -orders.tier]
  sql_always_where: ${orders.a} > 0 ;;
  join: s { from: sums sql_on: ${s.a} = ${orders.a} ;; }
  join: native { sql: left join unnest(${orders.d}) as native ;; }
}
