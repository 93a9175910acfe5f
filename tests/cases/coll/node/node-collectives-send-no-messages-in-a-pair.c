// The same holds for two ranks if acoll's priority is raised. Otherwise it leaves some of their calls to messages.
// area: coll
// ranks: 2
// compile: -O2
// valgrind: never, the data is large
// flags: --mca coll_acoll_priority 100
#include "node-collectives-send-no-messages.c"
