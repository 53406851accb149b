"""Edits to the demo, each with the category that the edited node must get."""

from dataclasses import dataclass
from pathlib import Path

from checks.product import CheckError


@dataclass(frozen=True)
class Edit:
    node: str
    category: str
    old: str
    new: str
    # What else has to change for the project to build: a node, its old text and its new.
    also: tuple[str, str, str] | None = None
    file: str | None = None

    def __str__(self) -> str:
        return f"{self.node}: {self.old!r} to {self.new!r}"

    def apply(self, project: Path) -> None:
        own = (self.file or f"{self.node}.sql", self.old, self.new)
        other = [(f"{self.also[0]}.sql", *self.also[1:])] if self.also else []
        for name, old, new in [own, *other]:
            path = next(it for it in project.rglob(name) if "target" not in it.parts)
            if old not in path.read_text():
                raise CheckError(f"{name} no longer has {old!r}; update the edit")
            path.write_text(path.read_text().replace(old, new))


COSMETIC = [
    ("users", "select\n", "SELECT -- all of them\n"),
    ("loans", "repayments", "paid_back"),
    ("cards", "cards.", "cards . "),
    ("accounts", "branches.", "\n        BRANCHES."),
    ("account_balances", "latest", "newest"),
    ("ledger_entries", "signed_amount", "delta"),
    ("cards", "inner join", "join"),
]
ADDITIONS = [
    ("stg_accounts", "status,", "status, upper(status) as loud_status,"),
    ("accounts", "accounts.status,", "accounts.status, accounts.branch_id,"),
    ("transactions", "payments.amount,", "payments.amount, payments.amount > 100 as is_big,"),
    ("account_balances", "as balance,", "as balance, 1 as version,"),
    ("int_due_payments", "loan_id,", "loan_id, due_on,"),
    ("users", "handle,", "handle, length(handle) as handle_length,"),
]
BREAKING = [
    ("stg_accounts", "lower(product)", "upper(product)"),
    ("stg_accounts", "    opened_on,", "    opened_on + 40 as opened_on,"),
    ("stg_cards", "kind as", "upper(kind) as"),
    ("stg_cards", "    expires_on", "    expires_on - 900 as expires_on"),
    ("stg_loans", "0.0001", "0.0002"),
    ("stg_loans", "decimal(6, 4)", "decimal(6, 2)"),
    ("stg_loans", "'loans') }}", "'loans') }} where id % 2 = 0"),
    ("stg_users", "lower(email)", "upper(email)"),
    ("stg_users", "'city': city", "'city': upper(city)"),
    ("stg_users", "is_test as", "not is_test as"),
    ("stg_transactions", "    status,", "    if(id % 3 = 0, 'pending', status) as status,"),
    ("stg_transactions", "created_at as", "created_at - interval 9 day as"),
    ("users", "fax_opt_in, false", "fax_opt_in, true"),
    ("users", "where not is_test_user", ""),
    ("accounts", "= branches.branch_id", "= branches.branch_id + 1"),
    ("accounts", "branches.branch_name", "branches.branch_name || '!' as branch_name"),
    ("loans", "filter (where is_paid)", ""),
    ("loans", "left join", "anti join (select 1 as id) x on x.id = loans.loan_id left join"),
    ("int_due_payments", "is not null", "is null"),
    ("int_due_payments", "due_on, 0)", "due_on, 5)"),
    ("transactions", "= 'settled'", "<> 'settled'"),
    ("account_balances", "balance_date desc", "balance_date"),
    ("ledger_entries", "direction = 'in'", "direction = 'out'"),
    ("ledger_entries", "'card-'", "'pos-'"),
    ("merchants", "categories.is_high_risk", "not categories.is_high_risk as is_high_risk"),
    ("cards", ">= {{", "< {{"),
    # The alias is in a branch that a first build does not compile, so it is in doubt.
    ("transactions", "payments", "pay"),
]
EDITS = [
    *(Edit(node, "cosmetic", old, new) for node, old, new in COSMETIC),
    *(Edit(node, "non-breaking", old, new) for node, old, new in ADDITIONS),
    *(Edit(node, "breaking", old, new) for node, old, new in BREAKING),
    Edit(
        "stg_cards",
        "breaking",
        "as card_type",
        "as card_kind",
        also=("cards", "cards.card_type", "cards.card_kind as card_type"),
    ),
    Edit("cards", "breaking", '"2025-06-30"', '"2025-03-31"', file="dbt_project.yml"),
    Edit("stg_loans", "breaking", "{%- endmacro", " + 1 {%- endmacro", file="from_cents.sql"),
    Edit("merchant_categories", "breaking", "false", "true", file="merchant_categories.csv"),
]
