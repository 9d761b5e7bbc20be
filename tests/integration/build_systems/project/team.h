#define TEAM_SIZE 4

int sum_of_thread_numbers(void);
