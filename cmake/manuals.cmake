# Man pages and shell completion, which the built program writes from its option tables.
set(manuals ${CMAKE_BINARY_DIR}/manuals)
add_custom_command(OUTPUT ${manuals}/man1/finegrind.1 DEPENDS finegrind
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manuals}/man1 ${manuals}/bash ${manuals}/zsh
  COMMAND finegrind --write-manuals ${manuals}
  COMMENT "Writing man pages and shell completion")
add_custom_target(manuals ALL DEPENDS ${manuals}/man1/finegrind.1)

install(DIRECTORY ${manuals}/man1 DESTINATION share/man)
install(FILES ${manuals}/bash/finegrind DESTINATION share/bash-completion/completions)
# Debian's zsh looks in site-functions under /usr/local, and in vendor-completions under /usr.
install(FILES ${manuals}/zsh/_finegrind DESTINATION share/zsh/site-functions)
install(FILES ${manuals}/zsh/_finegrind DESTINATION share/zsh/vendor-completions)
