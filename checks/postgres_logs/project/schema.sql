create table members (
    member_id integer primary key,
    name text,
    card_number text,
    joined_on date,
    pin text
);

create table books (
    book_id integer primary key,
    title text,
    shelf text,
    pages integer,
    price numeric
);

create table branches (
    branch_id integer primary key,
    town text
);

create schema desk;

create table desk.loans (
    loan_id integer primary key,
    member_id integer,
    book_id integer,
    lent_on date,
    returned_on date,
    fee numeric,
    "Clerk Note" text
);

create view desk.open_loans as
select loan_id, member_id, lent_on
from desk.loans
where returned_on is null;
