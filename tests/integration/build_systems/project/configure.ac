AC_INIT([team], [1])
AC_PROG_CC
AC_OPENMP
AC_CHECK_SIZEOF([long])
AC_CHECK_FUNC([strdup], [], [AC_MSG_ERROR([strdup was not found])])
AC_CHECK_FUNC([no_such_function], [AC_MSG_ERROR([a function was imagined])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
