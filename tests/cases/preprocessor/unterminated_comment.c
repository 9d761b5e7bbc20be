// A file that is cut off in a comment.
int x; /* // ERROR: "unterminated comment"
