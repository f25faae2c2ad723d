package provider

// Each provider numbers its probes from its first ID, and stops short of the next one's. Those of
// the provider dtrace come before all.
const (
	FirstTimerID     = 4
	FirstCounterID   = 600
	FirstSyscallID   = 1000
	FirstStableID    = 5000
	FirstFormattedID = 10_000
	FirstRawID       = 50_000
	FirstFunctionID  = 100_000
	FirstUserID      = 1_000_000
)
