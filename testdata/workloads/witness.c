/* witness BOARD plain|signal|fork|load|exec|crowd WORKERS
 * Takes numbered steps, from 1, and checks that nothing has disturbed them.
 * BOARD is a file that holds struct board, by which a test steers and watches.
 * Truth: step N is one call of step(N), one raw getppid with N as its argument,
 * and one witness:step with N if that probe's semaphore is raised. WORKERS
 * threads share the steps. With each step,
 *   signal  sends the thread a SIGUSR1, which must arrive exactly once
 *   fork    makes a child to take it, which for one step in 8 first execs
 *   load    opens and closes the plugin.so that is beside the program
 *   exec    replaces the program with itself (one worker only)
 * and in a crowd each worker takes one step, and then stays until the end.
 * It ends when told to, or at SIGINT, SIGTERM or SIGHUP. */
#define _GNU_SOURCE
#define _SDT_HAS_SEMAPHORES 1
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static struct board {
	atomic_ulong allowed, pause_us, quit; /* written by the test */
	atomic_ulong pid, semaphore_address, begun, done, finished;
	char complaint[128];
} *board;

volatile unsigned short witness_step_semaphore __attribute__((section(".probes")));

static char **arguments;
static void (*take)(unsigned long);
static pthread_barrier_t crowd;
static __thread volatile sig_atomic_t signals;

static void require(int holds, const char *complaint)
{
	if (!holds) {
		strncpy(board->complaint, complaint, sizeof board->complaint - 1);
		_exit(1);
	}
}

static void on_signal(int number)
{
	if (number == SIGUSR1)
		signals++;
	else
		board->quit = 1;
}

static void rest(unsigned long us)
{
	require(usleep(us) == 0 || board->quit, "a sleep was interrupted");
}

__attribute__((noipa)) unsigned long step(unsigned long n)
{
	require(syscall(SYS_getppid, n) >= 0, "a system call failed");
	if (witness_step_semaphore)
		DTRACE_PROBE1(witness, step, n);
	return n * n + 1;
}

static void take_plain(unsigned long n)
{
	require(step(n) == n * n + 1, "a function returned the wrong value");
}

static void take_signal(unsigned long n)
{
	take_plain(n);
	signals = 0;
	raise(SIGUSR1);
	require(signals == 1, "a signal was lost or repeated");
}

static void take_fork(unsigned long n)
{
	char number[24];
	int status;
	snprintf(number, sizeof number, "%lu", n);
	pid_t child = fork();
	if (child == 0 && n % 8 == 0)
		require(execl(arguments[0], arguments[0], arguments[1], "child", number, (char *)NULL) == 0, "exec failed");
	if (child == 0) {
		take_plain(n);
		_exit(0);
	}
	require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "a child failed");
}

static void take_load(unsigned long n)
{
	void *plugin = dlopen("plugin.so", RTLD_NOW);
	take_plain(n);
	require(plugin && dlclose(plugin) == 0, "a library could not be loaded");
}

static void take_exec(unsigned long n)
{
	take_plain(n);
	board->done++;
	require(execv(arguments[0], arguments) == 0, "exec failed");
}

static void *work(void *unused)
{
	while (!board->quit) {
		unsigned long n = board->begun;
		if (n >= board->allowed)
			rest(1000);
		else if (atomic_compare_exchange_strong(&board->begun, &n, n + 1)) {
			if (board->pause_us)
				rest(board->pause_us);
			take(n + 1);
			board->done++;
		}
	}
	return unused;
}

static void *stand_in_crowd(void *unused)
{
	pthread_barrier_wait(&crowd);
	take_plain(++board->begun);
	board->done++;
	pthread_barrier_wait(&crowd);
	return unused;
}

static void lead_crowd(void)
{
	while (!board->allowed && !board->quit)
		rest(1000);
	pthread_barrier_wait(&crowd);
	while (!board->quit)
		rest(1000);
	pthread_barrier_wait(&crowd);
}

static void run(const char *mode, int workers)
{
	int is_crowd = strcmp(mode, "crowd") == 0, others = is_crowd ? workers : workers - 1;
	pthread_t *threads = calloc(workers, sizeof *threads);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	pthread_barrier_init(&crowd, NULL, workers + 1);
	for (int i = 0; i < others; i++)
		require(pthread_create(&threads[i], &small, is_crowd ? stand_in_crowd : work, NULL) == 0, "a thread could not start");
	board->semaphore_address = (unsigned long)&witness_step_semaphore;
	board->pid = getpid();
	if (is_crowd)
		lead_crowd();
	else
		work(NULL);
	for (int i = 0; i < others; i++)
		pthread_join(threads[i], NULL);
	require(board->done == board->begun, "a step was never finished");
	board->finished = 1;
}

int main(int argc, char **argv)
{
	static const struct { const char *name; void (*take)(unsigned long); } modes[] = {
		{ "plain", take_plain }, { "signal", take_signal }, { "fork", take_fork }, { "load", take_load },
		{ "exec", take_exec }, { "crowd", take_plain }, { "child", take_plain },
	};
	for (size_t i = 0; argc == 4 && i < sizeof modes / sizeof *modes; i++)
		if (strcmp(argv[2], modes[i].name) == 0)
			take = modes[i].take;
	if (!take || atol(argv[3]) < 1)
		return fputs("usage: witness BOARD plain|signal|fork|load|exec|crowd WORKERS\n", stderr), 2;
	board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR | O_CLOEXEC), 0);
	if (board == MAP_FAILED)
		return perror(argv[1]), 2;
	if (strcmp(argv[2], "child") == 0)
		return take(atol(argv[3])), 0;

	arguments = argv;
	const int handled[] = { SIGUSR1, SIGINT, SIGTERM, SIGHUP };
	for (size_t i = 0; i < sizeof handled / sizeof *handled; i++)
		signal(handled[i], on_signal);
	if (!board->pid)
		alarm(900); /* in case the test has died */
	run(argv[2], atoi(argv[3]));
	return 0;
}
