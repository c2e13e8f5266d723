foreach name : ['location', 'npy', 'profile']
  test('runtime-' + name, executable(name, name + '.c', dependencies: runtime_dep),
    suite: 'runtime', timeout: 60)
endforeach
