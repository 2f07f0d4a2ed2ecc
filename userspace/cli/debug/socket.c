// SPDX-License-Identifier: GPL-2.0
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/debug/protocol.h"
#include "cli/debug/socket.h"

int socket_listen(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	/* A trace holds whatever secrets its process did. */
	mode_t mask = umask(0177);

	if (!*path || strlen(path) >= sizeof(address.sun_path))
		die("a socket's path must have 1 to %zu bytes", sizeof(address.sun_path) - 1);
	strcpy(address.sun_path, path);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1)) {
		if (errno == EADDRINUSE)
			die("%s is there already; remove it, or choose another path", path);
		die("cannot listen on %s: %m", path);
	}
	umask(mask);
	return fd;
}

/* The folder's owner may have changed the socket's mode. */
static bool is_own_user(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == geteuid() || !peer.uid);
}

void socket_serve(struct server *server, int listener)
{
	bool has_left = false;

	while (!has_left && link_wait(listener)) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (fd < 0 && errno != EINTR && errno != ECONNABORTED)
			die("cannot accept a connection: %m");
		if (fd < 0)
			continue;
		link_begin(&server->link, fd, fd);
		if (is_own_user(fd))
			has_left = serve_requests(server);
		else
			say("warning: refused a connection from another user");
		close(fd);
	}
}
