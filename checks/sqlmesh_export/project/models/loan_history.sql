MODEL (
  name desk.loan_history,
  kind SCD_TYPE_2_BY_COLUMN (unique_key loan_id, columns [fee])
);

SELECT loan_id::INT AS loan_id, title::TEXT AS title, fee::INT AS fee FROM desk.loans
