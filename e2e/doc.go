// Package e2e runs the real dowse binary, on the real kernel, from the scripts in testdata/script.
//
//	go test ./e2e -run 'TestScripts/^NAME$'
//
// DOWSE_BINARY and DOWSE_WORKLOADS name a binary and a folder of workloads to use instead of building them.
//
// A script has dowse, a link to it named dtrace, and the programs of testdata/workloads on PATH;
// $WORKLOADS is their folder. Where they cannot be built, a script that names one is skipped.
// $NEWER_PYTHON is the CPython that .ci/run installs.
// Besides the commands of github.com/rogpeppe/go-internal/testscript, a script has those below.
// FILE may be stdout or stderr, and in a REGEXP ^ and $ match at each line. An AMOUNT is a number,
// or LOW..HIGH with either end optional.
//
//	need root|bpf|TOOL...      skip without these, or fail if DOWSE_TEST_STRICT=1
//	need guest                 run only in scripts/guest; with DOWSE_GUEST=only, no other script does
//	need speed                 skip the rest in scripts/guest, whose emulation distorts times
//	status N PROGRAM ARG...    as exec, but the exit status must be N
//
//	capture VAR REGEXP FILE    set $VAR to the first group of the first match
//	number AMOUNT REGEXP FILE  check the number in the first group of the first match
//	total VAR REGEXP FILE      set $VAR to the sum of the first group over all matches, or 0
//	count VAR REGEXP FILE      set $VAR to the number of matching lines; FILE may be huge
//	lines AMOUNT REGEXP FILE   check that number
//	within AMOUNT EXPRESSION   check arithmetic: within 72..78 100 * $heavy / $all
//
//	start NAME PROGRAM ARG...  run in the background, into NAME.out and NAME.err; sets $NAME_pid
//	await REGEXP FILE          wait until FILE exists and matches
//	signal INT|TERM|KILL NAME  send it a signal
//	finish NAME [N|killed]     wait for its exit, with status N (0), and take its stdout and stderr
//
//	postgres                   start a private PostgreSQL until the script ends; sets $postgres_pid,
//	                           puts psql and pgbench on PATH and points them at it
package e2e
