project('team', 'c', default_options: ['c_std=c11', 'werror=true'])

team = shared_library('team', 'team.c', dependencies: dependency('openmp'))
executable('main', 'main.c', link_with: team)
