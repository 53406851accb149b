- name: raw.loans
  columns:
    loan_id: int
    book_id: int
    days: int
    lent_on: date
