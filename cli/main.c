#include "program.h"

int main(int count, char **arguments) {
    return count > 0 ? program_run(arguments, NULL) : EXIT_FAILURE;
}
