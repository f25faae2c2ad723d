/* paced_calls SECONDS NS
 * Truth: raw getppid calls for SECONDS, at least NS nanoseconds apart; time
 * that it loses is not made up with a burst.
 * Prints calls=<how many> ns_per_call=<mean time between them> on stderr. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 3 || atof(argv[1]) <= 0)
		return fputs("usage: paced_calls SECONDS NS\n", stderr), 2;
	long length = atof(argv[1]) * 1e9, gap = atol(argv[2]), calls = 0;
	long began = now(), t = began;
	for (; t - began < length; calls++) {
		syscall(SYS_getppid);
		for (long due = t + gap; (t = now()) < due;)
			;
	}
	fprintf(stderr, "calls=%ld ns_per_call=%.1f\n", calls, (double)(t - began) / calls);
	return 0;
}
