// Package stress tries to make the real dowse binary break its promises. docs/reliability.md lists the cases.
//
//	go test ./stress                      the short form
//	go test ./stress -full -seed 7        all of it, with other random moments
//
// Each case is a trial: a witness, which is a program that checks its own work, and one or more
// tracers. However a case ends, the trial checks that the witness is unharmed and that the tracers
// left nothing. Where there is output, the case balances it against the steps that the witness took.
//
// DOWSE_BINARY and DOWSE_WORKLOADS name a binary and a folder of workloads to use instead of building them.
package stress
