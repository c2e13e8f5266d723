# SPDX-License-Identifier: LGPL-2.1-or-later
"""A camera on the loopback address that films a red ball. Prints its port. Usage: rtsp_camera.py PORT ENCODER"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    "( videotestsrc is-live=true pattern=ball foreground-color=0xffff0000 "
    f"! video/x-raw,format=I420,width=160,height=120,framerate=50/1 ! {sys.argv[2]} name=pay0 )"
)
permissions = GstRtspServer.RTSPPermissions()
token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "viewer")
for right in "access", "construct":
    permissions.add_permission_for_role("viewer", f"media.factory.{right}", True)
factory.set_permissions(permissions)
guard = GstRtspServer.RTSPAuth()
guard.add_basic(GstRtspServer.RTSPAuth.make_basic("viewer", "Open#Se/s@me"), token)

server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.set_auth(guard)
server.get_mount_points().add_factory("/ball", factory)
assert server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
