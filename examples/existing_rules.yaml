# Two knock-out rules that a lender already applies, written by hand.
format: 2
target: bad
positive: "yes"
rules:
  - id: K1
    name: Repeated arrears
    action: Decline
    if:
      - {column: arrears, at_least: 3}
    then: "yes"
  - id: K2
    name: Income too low
    action: Decline
    if:
      - {column: income, below: 1200}
    then: "yes"
default: {then: "no"}
