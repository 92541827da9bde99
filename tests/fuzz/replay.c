/* Stands in for libFuzzer: gives the target each file that is named. */
#include <stdlib.h>

#include "fuzz.h"
#include "io/files.h"
#include "io/source.h"

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        pcow_error error;
        pcow_source source;
        REQUIRE_OK(pcow_open_path(NULL, arguments[i], &source, &error));
        uint8_t *input = malloc(source.size);
        REQUIRE(input);
        REQUIRE_OK(pcow_source_read(&source, 0, source.size, input, &error));
        LLVMFuzzerTestOneInput(input, source.size);
        free(input);
        pcow_source_close(&source);
    }
    return 0;
}
