/* New local files take after the data that they are made from or for. */
#ifndef PCOW_IO_POSIX_INHERIT_H
#define PCOW_IO_POSIX_INHERIT_H

#include "io/posix/access.h"

/* Of a file that is yet to get its access. */
enum { PCOW_PRIVATE_MODE = 0600 };

/* Gives a new file or directory the access of `model`, and the extended attributes that still hold.
 * What a file cannot keep within one file system is refused. */
pcow_status pcow_inherit(int descriptor, int model, pcow_error *error);

/* Narrows it to those who can get to the file `path`, or into the directory. What is above
 * `place` too is not asked. */
pcow_status pcow_narrow_to_reach(pcow_access *access, const char *path, const char *place,
                                 pcow_error *error);

/* Opens a new, private file, which is or will be in `place`, to those who can read `like`, a file
 * or a directory. Off the disk there is no telling who they are, so it stays private. */
pcow_status pcow_take_after(int descriptor, const char *place, const char *like, pcow_error *error);

#endif
