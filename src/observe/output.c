#include "observe/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

char *printed_instruction(Arena *arena, const Instruction *instruction)
{
    Printout *printout = printout_open(arena);
    print_instruction(instruction, printout->file);
    return printout_close(printout);
}

bool next_line(FILE *file, char **line, size_t *capacity)
{
    errno = 0;
    bool is_read = getline(line, capacity, file) > 0;
    if (!is_read && errno == ENOMEM)
        out_of_memory();
    return is_read;
}

bool write_fully(int file, const char *characters, size_t length)
{
    while (length > 0) {
        ssize_t written = write(file, characters, length);
        if (written < 0 && errno == EAGAIN) // a descriptor that we were given may not block
            poll(&(struct pollfd){file, POLLOUT, 0}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        characters += written > 0 ? written : 0;
        length -= written > 0 ? written : 0;
    }
    return true;
}

// Each kind has a byte of its own. flock would not do for either, since over NFS it takes them all.
bool lock_recording(int file, RecordingLock kind)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kind, .l_len = 1};
    return fcntl(file, kind == LOCK_FOR_RUN ? F_OFD_SETLK : F_OFD_SETLKW, &lock) == 0;
}

// The file is opened each time, since the program may close any descriptor that it does not know.
// Opening does not wait for a pipe whose reader has gone.
void output_flush(Output *output)
{
    Text *text = &output->unwritten;
    if (text->count && !output->problem) {
        int file = open(output->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (file < 0 || fcntl(file, F_SETFL, O_APPEND) != 0 ||
            !write_fully(file, text->items, text->count))
            output->problem = errno;
        if (file >= 0 && close(file) != 0 && !output->problem)
            output->problem = errno;
    }
    text->count = 0;
}
