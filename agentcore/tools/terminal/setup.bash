# Prepares an interactive bash, 3.2 or newer, to take commands from paws. It runs as the first
# PROMPT_COMMAND, after a line that sets __paws_nonce.
unset __paws_setup HISTFILE MAILCHECK
export -n PROMPT_COMMAND
set -E +H +o history
__paws_stty=$(type -P stty)

# Ends the command, as Ctrl-C would, and keeps the shell.
__paws_abort() {
	__paws_status=$1
	set +e
	trap - INT
	builtin kill -INT $$
}

exit() {
	local status=${1:-$?}
	if ((BASH_SUBSHELL)); then builtin exit "$status"; fi
	__paws_abort "$status"
}

__paws_failed() {
	if [[ $- == *e* && $BASH_SUBSHELL == 0 ]]; then __paws_abort "$1"; fi
}

# Reports the last command's end, and reads the next one. Lines without the nonce were
# typed for a program that has ended, and must not run.
__paws_prompt() {
	local line text= ends=0 IFS=' '
	unset $__paws_secrets __paws_secrets __paws_command TMOUT
	PS0= PS1= PS2=
	trap '{ __paws_failed $?; } 2>/dev/null' ERR
	"$__paws_stty" sane -echo -ixon
	builtin printf '\033]%s;%s;%s;%s\007' "$__paws_nonce" "$__paws_id" "${__paws_status:-$1}" "${PWD//[[:cntrl:]]/}" >/dev/tty
	__paws_status=
	while :; do
		IFS= builtin read -r line || ((++ends < 20)) || builtin exit
		case $line in
		"$__paws_nonce+"*) text+=${line#*+} ;;
		"$__paws_nonce.") break ;;
		esac
	done
	builtin printf -v text %b "$text"
	builtin eval "$text"
}

readonly PROMPT_COMMAND='{ __paws_last=$?; set +euxv +o pipefail; __paws_prompt "$__paws_last"; } 2>/dev/null; exec >&0 2>&0'
__paws_prompt 0
