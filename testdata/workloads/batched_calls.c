/* batched_calls N
 * Truth: exactly N raw getppid calls, where N is a multiple of 50.
 * Prints ns_per_call=<time of one call in the tenth fastest batch of 50> on
 * stderr. A shared machine slows most batches by more than a tracer does, but
 * the fastest are the same from run to run, to within a few nanoseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BATCH = 50, RANK = 10 };

static long now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
	long x = *(const long *)a, y = *(const long *)b;
	return (x > y) - (x < y);
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? atol(argv[1]) : 0, batches = calls / BATCH;
	if (batches < 1 || calls % BATCH)
		return fputs("usage: batched_calls N, a multiple of 50\n", stderr), 2;
	long *took = calloc(batches, sizeof *took);
	if (!took)
		return perror("calloc"), 1;
	for (long i = 0; i < batches; i++) {
		long began = now();
		for (int j = 0; j < BATCH; j++)
			syscall(SYS_getppid);
		took[i] = now() - began;
	}
	qsort(took, batches, sizeof *took, ascending);
	fprintf(stderr, "ns_per_call=%.1f\n", (double)took[(batches < RANK ? batches : RANK) - 1] / BATCH);
	return 0;
}
