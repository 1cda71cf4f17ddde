# The network's name in the store, which may hold many.
network: fabric

# Where its history is kept. A team shares postgresql://USER@HOST/DATABASE.
store: "sqlite:///.netwright/store.db"

# What a rollout to each target must meet.
# targets:
#   production: {approval: true, windows: ["Mon-Fri 22:00-04:00"]}
