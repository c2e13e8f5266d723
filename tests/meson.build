# Debian's modules (NumPy, PyGObject) belong to its own interpreter, whatever comes first on PATH.
python = find_program('/usr/bin/python3', 'python3')
shared_folder = meson.project_source_root() / '..' / 'shared'

# Each folder has a meson.build of its own.
