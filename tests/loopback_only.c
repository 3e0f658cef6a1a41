/* Preloaded into Orthanc, whose Debian version has no setting for the address that it binds. */
#include <errno.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t size) {
    if (address->sa_family == AF_INET6) {
        errno = EAFNOSUPPORT;
        return -1;
    }
    if (address->sa_family != AF_INET) return syscall(SYS_bind, socket, address, size);
    struct sockaddr_in own = *(const struct sockaddr_in *)address;
    own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &own, sizeof own);
}
