# Each folder has a meson.build of its own.
