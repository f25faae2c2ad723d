/* cpu_hopper ROUNDS
 * Truth: in each round it moves to every CPU that it may use, and there calls hop(), which calls
 * lseek once. The offsets count up from 0. It prints how many CPUs and calls that was. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) int hop(int fd, off_t offset) { return lseek(fd, offset, SEEK_SET) == offset; }

int main(int argc, char **argv)
{
	int fd = memfd_create("hops", 0);
	off_t calls = 0;
	cpu_set_t allowed, one;
	if (argc != 2 || sched_getaffinity(0, sizeof allowed, &allowed))
		return fputs("usage: cpu_hopper ROUNDS\n", stderr), 2;
	for (long round = atol(argv[1]); round > 0; round--)
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
			if (!CPU_ISSET(cpu, &allowed))
				continue;
			CPU_ZERO(&one);
			CPU_SET(cpu, &one);
			if (sched_setaffinity(0, sizeof one, &one) || !hop(fd, calls++))
				return perror("hop"), 1;
		}
	fprintf(stderr, "cpus=%d calls=%ld\n", CPU_COUNT(&allowed), (long)calls);
	return 0;
}
