using System;
using System.Collections.Generic;
using System.Linq;

namespace Kinesic.Core
{
    /// <summary>
    /// Bones that do not hang from their humanoid parents: Biped hangs thighs from the spine and clavicles from the
    /// neck. They are rehung while a pose is applied, so that a bow does not move the feet, nor a nod the arms.
    /// </summary>
    internal sealed class Strays
    {
        readonly int[] parents, byParent, byLeader;
        readonly Placement[] model;

        public readonly int[] Nodes;

        /// <summary>What each node hangs from meanwhile.</summary>
        public readonly int[] Leaders;

        /// <summary>The strays and all that they hang from, either way.</summary>
        public IEnumerable<int> Involved => byParent;

        public Strays(Rig rig)
        {
            parents = rig.Parents;
            Leaders = (int[])parents.Clone();
            model = new Placement[parents.Length];
            for (int bone = Humanoid.Spine; bone < Humanoid.Bones; bone++)
            {
                int node = rig.Nodes[bone], leader = rig.NodeAtOrAbove(Humanoid.ParentOf(bone));
                if (node >= 0 && rig.MappedAtOrAbove(parents[node]) != leader) Leaders[node] = leader;
            }
            Nodes = Enumerable.Range(0, parents.Length).Where(node => Leaders[node] != parents[node]).ToArray();
            byParent = Nodes.SelectMany(node => rig.Upward(node).Concat(rig.Upward(Leaders[node]))).Distinct()
                .OrderBy(n => n).ToArray();
            byLeader = byParent.OrderBy(Depth).ToArray();
        }

        public void HangFromLeaders(Placement[] locals) => Rehang(locals, byParent, parents, Leaders);

        public void HangFromParents(Placement[] locals) => Rehang(locals, byLeader, Leaders, parents);

        void Rehang(Placement[] locals, int[] order, int[] from, int[] to)
        {
            foreach (int node in order) model[node] = from[node] < 0 ? locals[node] : model[from[node]] * locals[node];
            foreach (int node in Nodes) locals[node] = to[node] < 0 ? model[node] : model[node].Within(model[to[node]]);
        }

        int Depth(int node)
        {
            int depth = 0;
            for (; node >= 0; node = Leaders[node])
                if (++depth > Leaders.Length)
                    throw new ArgumentException("the rig's hips hang from another of its humanoid bones");
            return depth;
        }
    }
}
