package config

// Budgets is the section budgets.
type Budgets struct{}
